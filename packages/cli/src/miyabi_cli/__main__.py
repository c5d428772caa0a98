from miyabi_cli import main

main()
