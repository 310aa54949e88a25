from pywebmcp.cli import main

main(prog_name="webmcp")
