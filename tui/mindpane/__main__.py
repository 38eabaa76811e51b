import sys

from mindpane.shortcut import answered


def main() -> None:
    if not answered(sys.argv[1:]):
        from mindpane import cli

        cli.main()


if __name__ == "__main__":
    main()
