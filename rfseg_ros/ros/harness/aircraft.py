"""A simulated aircraft with a downward camera, which flies a fixed path."""

import json
from pathlib import Path

import numpy as np
from geometry_msgs.msg import PoseArray
from nav_msgs.msg import OccupancyGrid
from sensor_msgs.msg import Image

from rfseg_ros.arrays import Array
from rfseg_ros.ros.harness.flight import MATRIX, PERIOD, SITE, Flight, FlightLog
from rfseg_ros.ros.harness.records import MASK
from rfseg_ros.ros.harness.simulator import TIMEOUT, Simulator
from rfseg_ros.ros.harness.track import GRID
from rfseg_ros.ros.worker import Sleep

_BETWEEN_FLIGHTS = 1000.0  # simulated seconds, in which the nodes forget the last one


class Aircraft(Simulator):
    def __init__(self, flights: str, ground: str, folder: str) -> None:
        self._flights = [Flight(*each) for each in json.loads(flights)]
        self._ground, self._folder = np.load(ground), Path(folder)
        super().__init__("aircraft", MATRIX, {MASK: Image, GRID: OccupancyGrid, SITE: PoseArray})

    def _first_view(self) -> tuple[Array, tuple[float, ...]]:
        return self._flights[0].frame(self._ground, 0), self._flights[0].pose(0)

    def _travel(self, sleep: Sleep) -> None:
        for flight in self._flights:
            self._advance(_BETWEEN_FLIGHTS)
            log = FlightLog(flight, self._folder)
            for number in range(flight.frames):
                frame = flight.frame(self._ground, number)
                if answers := self._exchange(frame, flight.pose(number), TIMEOUT):
                    places = [each.position for each in answers[SITE].poses]
                    centre = [places[0].x, places[0].y, places[0].z] if places else []
                    log.keep(number, self._unpack(answers), centre)
                self._advance(PERIOD)
                sleep(0)
            print("flown", flush=True)
