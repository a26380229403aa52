from causalinv.cli import main

raise SystemExit(main())
