<?xml version="1.0" encoding="UTF-8"?>
<!-- Cyclone DDS with a socket that holds whole images: as much of this size as net.core.rmem_max allows. -->
<CycloneDDS xmlns="https://cdds.io/config">
  <Domain Id="any">
    <Internal>
      <SocketReceiveBufferSize max="16 MiB"/>
    </Internal>
  </Domain>
</CycloneDDS>
