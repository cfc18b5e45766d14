"""What the end-to-end and peer tests share."""

import pytest

pytest.register_assert_rewrite("support.dataset", "support.server")
