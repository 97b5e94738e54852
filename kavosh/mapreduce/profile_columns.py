"""For tables only: profile the columns, and settle the bins that every later mapper uses."""

from collections.abc import Iterator

from kavosh.mapreduce.blocks import Block
from kavosh.mapreduce.job import BlockJob
from kavosh.mapreduce.splits import blaming_the_split, pieces_of
from kavosh.reading import profile


class ProfileColumns(BlockJob):
    title = "Profiling columns"
    side_files = ()

    def map_blocks(self) -> Iterator[tuple[int, Block]]:
        with blaming_the_split(self):
            total = profile.add_up(profile.profile_piece(piece, self.spec.recipe) for piece in pieces_of(self))
        yield 0, Block("profile", {"columns": [column.to_json() for column in total]})

    def reduce_blocks(self, reducer: int, incoming: Iterator[Block]) -> Iterator[Block]:
        parts = ([profile.Profile.from_json(column) for column in block.facts["columns"]] for block in incoming)
        spec = self.spec
        recipe = profile.settle_attributes(
            spec.recipe, profile.add_up(filter(None, parts)), spec.options, spec.input_name
        )
        yield Block("recipe", recipe.to_json())


if __name__ == "__main__":
    ProfileColumns.run()
