"""The work behind `changes` and the marks of `history`: each history is surveyed, kept between calls, and ranked."""
