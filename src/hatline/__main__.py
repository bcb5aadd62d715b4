from hatline.cli.main import run

raise SystemExit(run())
