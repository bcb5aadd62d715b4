from hatline.cli.main import main

raise SystemExit(main())
