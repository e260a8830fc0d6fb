"""``python -m bayescrowd``."""

from bayescrowd.cli import main

if __name__ == "__main__":
    main()
