"""Rule-set classifiers, evolved in the Pittsburgh style: one genome is a whole ordered list of rules.

`inputs` reads the user's table, and `attributes` turns each column into a few values. A rule (`genome`) has a
bit per value, and is matched against bit-packed `rows`, to which `smoothing` adds if they are few. `search` hands
the engine a `judge` of `fitness` and a toolbox: `crossover`, with either the blind operators of `mutation` or the
informed `moves`, which rest on `climbing`. After `simplify`, `training` decodes the winner into a `model` of
`conditions` in the user's own terms, and that alone predicts.
"""
