from hotseat.cli.main import main

main()
