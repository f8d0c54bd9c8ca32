"""`compare`: chooses two sides, pairs their series, and gives each pair a verdict."""
