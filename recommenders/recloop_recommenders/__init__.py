"""From queries to playlists: arrays in, arrays out, no events. Start reading at `pipeline`."""
