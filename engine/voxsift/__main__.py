"""`python -m voxsift`."""

from voxsift.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
