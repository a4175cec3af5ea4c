from adstage.cli import app

app(prog_name="adstage")
