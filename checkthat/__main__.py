"""`python -m checkthat`."""

from checkthat.cli.main import main

main()
