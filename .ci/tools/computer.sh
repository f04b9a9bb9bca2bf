# A desktop with one GTK window, and the buses over which that window is read.
debian xvfb dbus-daemon at-spi2-core python3-gi gir1.2-gtk-3.0 fonts-dejavu-core
