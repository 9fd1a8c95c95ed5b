from asm.cli import main

main(prog_name="asm")
