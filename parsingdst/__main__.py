from parsingdst.cli import main

main()
