from argparse import ArgumentParser, Namespace

from cortex_vision_ros.cli.options import add_gallery
from cortex_vision_ros.recognition.gallery import Gallery


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    for action, names in {"list": (), "rename": ("old", "new"), "forget": ("name",)}.items():
        command = actions.add_parser(action)
        add_gallery(command)
        for name in names:
            command.add_argument(name)


def run(options: Namespace) -> None:
    gallery = Gallery(options.gallery)
    if options.action == "rename":
        gallery.rename(options.old, options.new)
    elif options.action == "forget":
        gallery.forget(options.name)
    things = gallery.catalogue().things
    print(f"{gallery.path} holds {len(things) or 'nothing'}{':' * bool(things)}")
    for name, thing in things.items():
        context = f", reach {thing.context.reach:g} m" * bool(
            thing.context.reach
        ) + f", expects {', '.join(thing.context.expected)}" * bool(thing.context.expected)
        print(f"  {name}  ({thing.kind}, {thing.view_count} views{context})")
