from mindpane_store.runtime.tuning import end_short_run, preload


def main() -> None:
    preload("mindpane.cli")
    from mindpane import cli

    try:
        cli.main()
    except SystemExit as end:
        if not end.code:
            end_short_run()
        raise


if __name__ == "__main__":
    main()
