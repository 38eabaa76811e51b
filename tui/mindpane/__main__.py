from mindpane.runtime.tuning import collect_rarely


def main() -> None:
    collect_rarely()
    from mindpane import cli

    cli.main()


if __name__ == "__main__":
    main()
