"""The parts of `stream`: targets, batches, ranks and epochs, and the view for `datasets`."""
