from memory_workers.cli import main

main()
