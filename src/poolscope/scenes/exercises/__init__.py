"""Problems that a seed generates, and that name the mistake behind a wrong answer.

Start with `topics`, which throws the dice. `sizes`, `values` and `convolutions` each pose a `problem`.
`exercise` asks one, and `worksheet` lists several.
"""
