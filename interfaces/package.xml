<?xml version="1.0"?>
<package format="3">
  <name>cortex_vision_interfaces</name>
  <version>0.2.0</version>
  <description>The services of cortex_vision_ros, and the messages that its nodes send to each other.</description>
  <maintainer email="maintainers@example.org">cortex_vision_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>vision_msgs</depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
