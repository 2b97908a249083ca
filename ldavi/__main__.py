"""`python -m ldavi`."""

from ldavi.cli import main

if __name__ == "__main__":
    main()
