"""Works with issues, pull requests and checks on GitHub (start at `client.py`), and with GitHub Actions."""
