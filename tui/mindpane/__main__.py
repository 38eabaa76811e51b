import sys

from mindpane.shortcut import answer_and_exit


def main() -> None:
    answer_and_exit(sys.argv[1:])
    from mindpane import cli

    cli.main()


if __name__ == "__main__":
    main()
