"""What is known of each history, worked out in batches and kept between calls."""
