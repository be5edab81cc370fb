"""Multi-step tasks that go on from their last finished step, and never repeat a side effect blindly."""
