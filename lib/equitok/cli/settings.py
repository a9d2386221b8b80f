"""`equitok settings`."""

import click


@click.command("settings")
@click.argument("recipe", default="balanced")
def command(recipe: str) -> None:
    """List every setting, with its value in RECIPE."""
    from equitok.settings import recipes, reference

    values = recipes.load(recipe, {}).model_dump(mode="json")
    for title, meanings in reference.groups().items():
        click.secho(f"\n{title}", bold=True)
        for name, meaning in meanings.items():
            click.echo(f"  {name} = {reference.show(values[name])}")
            needs = reference.needs_of(name)
            click.echo(click.wrap_text(f"{meaning} Needs {needs}." if needs else meaning, 110, " " * 6, " " * 6))
