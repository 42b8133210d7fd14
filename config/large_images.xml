<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS with shared memory for large images. docs/deployment.md says when to use it. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <!-- It must hold several frames: make it 134217728 for 4K. -->
      <!-- maxMessageSize keeps its default: above it, Jazzy corrupts large messages. -->
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <!-- The network transport is left to ROS, so that ROS_LOCALHOST_ONLY still holds. -->
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
