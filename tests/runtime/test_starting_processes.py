import _thread
import time

import pytest

from gpucore.runtime import starting_processes


def test_ctrl_c_waits_until_the_processes_have_started():
    def start():
        with starting_processes():
            _thread.interrupt_main()  # as when another thread gets the signal
            time.sleep(0.01)
            steps.append("started")

    steps = []
    with pytest.raises(KeyboardInterrupt):
        start()
    assert steps == ["started"]
