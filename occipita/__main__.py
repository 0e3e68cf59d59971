import sys

from occipita.app.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
