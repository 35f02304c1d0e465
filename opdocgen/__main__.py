from opdocgen.cli import main

main()
