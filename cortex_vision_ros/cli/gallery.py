"""cortex-vision gallery: list, rename or forget what was taught."""

from argparse import ArgumentParser, Namespace

from cortex_vision_ros.cli.options import add_gallery
from cortex_vision_ros.recognition.gallery import Gallery, Thing

ARGUMENTS = {"list": (), "rename": ("old", "new"), "forget": ("name",)}


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    for action, names in ARGUMENTS.items():
        command = actions.add_parser(action)
        add_gallery(command)
        for name in names:
            command.add_argument(name)


def run(options: Namespace) -> None:
    gallery = Gallery(options.gallery)
    if options.gallery:
        gallery.require_file()
    if options.action == "rename":
        gallery.rename(options.old, options.new)
    elif options.action == "forget":
        gallery.forget(options.name)

    things = gallery.catalogue().things
    print(f"{gallery.path} holds {len(things)}:" if things else f"{gallery.path} holds nothing")
    for name, thing in things.items():
        print(f"  {name}  ({_description(thing)})")


def _description(thing: Thing) -> str:
    parts = [thing.kind, f"{thing.view_count} views"]
    if thing.context.reach:
        parts.append(f"reach {thing.context.reach:g} m")
    if thing.context.expected:
        parts.append(f"expects {', '.join(thing.context.expected)}")
    return ", ".join(parts)
