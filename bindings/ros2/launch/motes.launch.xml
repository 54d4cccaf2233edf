<launch>
  <arg name="scenario" description="The scenario file that replayed the robot's bag"/>
  <arg name="checkpoint" default="" description="A file to resume from and save to"/>
  <arg name="world_frame" default="map" description="map corrects the odometry, and odom replaces it"/>
  <arg name="use_sim_time" default="false"/>

  <node pkg="motes_ros" exec="node" name="motes" output="screen">
    <param name="scenario" value="$(var scenario)" type="str"/>
    <param name="checkpoint" value="$(var checkpoint)" type="str"/>
    <param name="world_frame" value="$(var world_frame)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
  </node>
</launch>
