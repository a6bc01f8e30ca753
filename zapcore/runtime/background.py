"""Work that goes on after its request has been answered. A web process ends only after it."""

from gevent.pool import Group

background = Group()
