from importer.cli.main import main

main()
