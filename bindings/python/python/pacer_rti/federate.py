"""Joining and leaving, and the two callback models."""

import atexit
import os
import sys
import threading
import time
import weakref
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from ._native import Connection, FrameLoop, RTIError, Services, UnsupportedCallbackModel
from .ambassador import FederateAmbassador
from .enums import CallbackModel


def _is_failure(error: BaseException | None) -> bool:
    return error is not None and not (isinstance(error, SystemExit) and not error.code)


def _handles_restore(ambassador: FederateAmbassador | None) -> bool:
    """Whether `ambassador` overrides a callback in which it can load its state."""
    for name in ("initiate_federate_restore", "federation_restored"):
        method = getattr(ambassador, name, None)
        if method and getattr(method, "__func__", method) is not getattr(FederateAmbassador, name):
            return True
    return False


class _ThreadHook:
    """A `threading.excepthook` that ends the federates whose frame loop the failed thread ran."""

    def __init__(self) -> None:
        self.previous_hook = threading.excepthook

    def __call__(self, arguments: threading.ExceptHookArgs) -> None:
        for federate in list(_federates):
            if federate._is_frame_thread():
                federate._leave(arguments.exc_value)
        self.previous_hook(arguments)


def _install_thread_hook() -> None:
    if not isinstance(threading.excepthook, _ThreadHook):
        threading.excepthook = _ThreadHook()


class Federate(Services):
    """A member of a federation. `join_rig` and `Rti.join_federation_execution` make one.

    It resigns at the end of a `with` block or of the program. If an exception ends either, or the
    thread of its frame loop, the federation counts it as lost.
    """

    ambassador: FederateAmbassador | None = None
    """Gets the callbacks."""

    def _start(self, ambassador: FederateAmbassador | None) -> Self:
        self.ambassador = ambassador
        if ambassador is not None:
            ambassador.federate = self
        _federates.add(self)
        return self

    def frames(
        self,
        step: str | None = None,
        *,
        read: Iterable[str] = (),
        write: Iterable[str] = (),
        stateless: bool = False,
    ) -> FrameLoop:
        """The frame loop, at the rig's step or at one such as "10ms" or "120Hz".

        It declares the signals in `read` and `write`, which are named "Class/instance/attribute".
        A restore is refused unless the ambassador handles it, or `stateless` says that the federate
        keeps nothing from one frame to the next.
        """
        _install_thread_hook()
        return FrameLoop(self, step, read, write, stateless or _handles_restore(self.ambassador))

    def _leave(self, error: BaseException | None) -> None:
        if self not in _federates:
            return
        if _is_failure(error):
            with suppress(RTIError):
                self.expel_federate(self.handle, f"it raised {error!r:.200}")
        with suppress(RTIError):
            self.resign_automatically()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._leave(error)


class _ImmediateFederate(Federate):
    """A federate whose callbacks are delivered by a thread of its own."""

    _failed_exit: SystemExit | None = None
    """The first `sys.exit` with a failure status in a callback."""

    def _start(self, ambassador: FederateAmbassador | None) -> Self:
        super()._start(ambassador)
        self._thread = threading.Thread(target=self._deliver, name="pacer-callbacks", daemon=True)
        self._thread.start()
        return self

    def _deliver(self) -> None:
        while True:
            try:
                super().evoke_callback(float("inf"))
            except BaseException as error:
                # `sys.exit` would end this thread alone, and with it all callbacks.
                if isinstance(error, SystemExit) and _is_failure(error):
                    self._failed_exit = self._failed_exit or error
                # Without a further frame it comes from the RTI, and not from a handler.
                traceback = error.__traceback__
                is_final = isinstance(error, RTIError) and not (traceback and traceback.tb_next)
                if self.is_joined or not is_final:
                    sys.excepthook(type(error), error, traceback)
                if is_final:
                    return

    def evoke_callback(self, timeout: float = 0.0) -> bool:
        time.sleep(timeout)
        return False

    def evoke_multiple_callbacks(self, minimum: float = 0.0, maximum: float = 1.0) -> int:
        time.sleep(minimum)
        return 0

    def frames(
        self,
        step: str | None = None,
        *,
        read: Iterable[str] = (),
        write: Iterable[str] = (),
        stateless: bool = False,
    ) -> FrameLoop:
        raise UnsupportedCallbackModel("the frame loop needs CallbackModel.EVOKED")

    def _leave(self, error: BaseException | None) -> None:
        super()._leave(error if _is_failure(error) else self._failed_exit)
        if self._thread is not threading.current_thread():
            self._thread.join()


_CLASSES = {CallbackModel.EVOKED: Federate, CallbackModel.IMMEDIATE: _ImmediateFederate}
_federates: weakref.WeakSet[Federate] = weakref.WeakSet()
# A forked child must not resign its parent.
os.register_at_fork(after_in_child=_federates.clear)


@atexit.register
def _leave_all() -> None:
    is_interactive = hasattr(sys, "ps1")
    for federate in list(_federates):
        federate._leave(None if is_interactive else getattr(sys, "last_value", None))


class Rti(Connection):
    """A connection to this machine's federations. There is no daemon to start."""

    def join_federation_execution(
        self,
        name: str | None,
        federate_type: str,
        federation: str,
        modules: Iterable[str | os.PathLike[str]] = (),
        *,
        ambassador: FederateAmbassador | None = None,
        callback_model: CallbackModel = CallbackModel.EVOKED,
    ) -> Federate:
        """Joins a federation, adding any FOM module files to it."""
        kind = _CLASSES[CallbackModel(callback_model)]
        return kind(self, federation, name, federate_type, modules)._start(ambassador)


def join_rig(
    ambassador: FederateAmbassador | None = None,
    *,
    callback_model: CallbackModel = CallbackModel.EVOKED,
) -> Federate:
    """Joins the rig that started this process: $PACER_FEDERATION, as $PACER_FEDERATE."""
    return _CLASSES[CallbackModel(callback_model)]()._start(ambassador)
