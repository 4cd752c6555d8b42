"""The contract: its records, and how they are read from `contract.yaml`."""
