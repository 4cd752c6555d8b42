from stilltrue.cli import main

raise SystemExit(main())
