"""One module for each screen in `frame.SCREENS`. Its `show(studio)`, async or not, builds it:

def show(studio: Studio) -> None:
    def train() -> None:
        work = partial(api.train, studio.project.dataset, output=studio.project.model)
        studio.jobs.start("train", "Training", work)

    with kit.title("Train", "Make a model from the recordings."):
        start = kit.primary("Train", train)
    with kit.card("Result"):
        kit.outcome("train", show_accuracy, buttons=[start])
"""
