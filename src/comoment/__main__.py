from comoment.cli.app import main

main()
