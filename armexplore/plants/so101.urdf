<?xml version="1.0"?>
<!--
  The SO-101 follower arm, designed by TheRobotStudio with Hugging Face.

  Dimensions, masses, limits and names are those that its makers publish in so101_new_calib.urdf
  (github.com/TheRobotStudio/SO-ARM100, Apache-2.0), so a pose means the same in both files.
  Products of inertia are left out. Each link's boxes together enclose its printed parts and its
  servo, but not the cables. The underside of the base is at z = -0.0024.
-->
<robot name="so101">
  <link name="base_link">
    <inertial>
      <mass value="0.147"/>
      <origin xyz="0.01372 -5e-5 0.03348"/>
      <inertia ixx="115e-6" iyy="136e-6" izz="130e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0.021 0 0.00675"/><geometry><box size="0.088 0.112 0.0195"/></geometry></collision>
    <collision><origin xyz="-0.0025 -0.00025 0.04275"/><geometry><box size="0.058 0.0525 0.0545"/></geometry></collision>
    <collision><origin xyz="0.0395 0 0.04475"/><geometry><box size="0.028 0.039 0.0395"/></geometry></collision>
  </link>

  <joint name="shoulder_pan" type="revolute">
    <parent link="base_link"/>
    <child link="shoulder_link"/>
    <origin xyz="0.038835 0 0.0624" rpy="0 3.141593 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.91986" upper="1.91986" effort="10" velocity="10"/>
  </joint>
  <link name="shoulder_link">
    <inertial>
      <mass value="0.1"/>
      <origin xyz="-0.03076 -2e-5 -0.02527"/>
      <inertia ixx="83.8e-6" iyy="81e-6" izz="24e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="-0.0305 0 -0.05225"/><geometry><box size="0.026 0.041 0.0255"/></geometry></collision>
    <collision><origin xyz="-0.03125 0.00125 -0.024"/><geometry><box size="0.0395 0.0565 0.033"/></geometry></collision>
    <collision><origin xyz="-0.02975 0 0.01925"/><geometry><box size="0.0365 0.041 0.0555"/></geometry></collision>
    <collision><origin xyz="0.00025 0 0.01825"/><geometry><box size="0.0255 0.025 0.0575"/></geometry></collision>
  </link>

  <joint name="shoulder_lift" type="revolute">
    <parent link="shoulder_link"/>
    <child link="upper_arm_link"/>
    <origin xyz="-0.030399 -0.018278 -0.0542" rpy="-1.570796 -1.570796 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.74533" upper="1.74533" effort="10" velocity="10"/>
  </joint>
  <link name="upper_arm_link">
    <inertial>
      <mass value="0.103"/>
      <origin xyz="-0.08985 -0.00838 0.01841"/>
      <inertia ixx="40.8e-6" iyy="147e-6" izz="142e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="-0.1125 -0.02625 0.01825"/><geometry><box size="0.026 0.0255 0.0405"/></geometry></collision>
    <collision><origin xyz="-0.11025 -0.001 0.01825"/><geometry><box size="0.0415 0.027 0.0515"/></geometry></collision>
    <collision><origin xyz="-0.0585 0 0.01825"/><geometry><box size="0.064 0.025 0.0645"/></geometry></collision>
    <collision><origin xyz="-0.0075 0 -0.00525"/><geometry><box size="0.04 0.025 0.0175"/></geometry></collision>
    <collision><origin xyz="-0.0075 0 0.04375"/><geometry><box size="0.04 0.025 0.0215"/></geometry></collision>
  </link>

  <joint name="elbow_flex" type="revolute">
    <parent link="upper_arm_link"/>
    <child link="lower_arm_link"/>
    <origin xyz="-0.11257 -0.028 0" rpy="0 0 1.570796"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.69" upper="1.69" effort="10" velocity="10"/>
  </joint>
  <link name="lower_arm_link">
    <inertial>
      <mass value="0.104"/>
      <origin xyz="-0.09807 0.00324 0.01828"/>
      <inertia ixx="28.7e-6" iyy="160e-6" izz="145e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="-0.132 0.005 0.01825"/><geometry><box size="0.027 0.026 0.0405"/></geometry></collision>
    <collision><origin xyz="-0.104 0.0035 0.02"/><geometry><box size="0.031 0.038 0.058"/></geometry></collision>
    <collision><origin xyz="-0.0635 0 0.01825"/><geometry><box size="0.052 0.025 0.0615"/></geometry></collision>
    <collision><origin xyz="-0.013 0 -0.00225"/><geometry><box size="0.051 0.025 0.0205"/></geometry></collision>
    <collision><origin xyz="-0.013 0 0.04075"/><geometry><box size="0.051 0.025 0.0245"/></geometry></collision>
  </link>

  <joint name="wrist_flex" type="revolute">
    <parent link="lower_arm_link"/>
    <child link="wrist_link"/>
    <origin xyz="-0.1349 0.0052 0" rpy="0 0 -1.570796"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.65806" upper="1.65806" effort="10" velocity="10"/>
  </joint>
  <link name="wrist_link">
    <inertial>
      <mass value="0.079"/>
      <origin xyz="-0.0001 -0.03861 0.02812"/>
      <inertia ixx="36.8e-6" iyy="25.4e-6" izz="21e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="-0.018 -0.0435 0.015"/><geometry><box size="0.005 0.012 0.014"/></geometry></collision>
    <collision><origin xyz="0 -0.019 -0.003"/><geometry><box size="0.031 0.063 0.013"/></geometry></collision>
    <collision><origin xyz="0 -0.0425 0.02825"/><geometry><box size="0.033 0.048 0.0515"/></geometry></collision>
    <collision><origin xyz="0 -0.0035 0.044"/><geometry><box size="0.025 0.032 0.017"/></geometry></collision>
  </link>

  <joint name="wrist_roll" type="revolute">
    <parent link="wrist_link"/>
    <child link="gripper_link"/>
    <origin xyz="0 -0.0611 0.0181" rpy="1.570796 0.04868 3.141593"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.74385" upper="2.84121" effort="10" velocity="10"/>
  </joint>
  <link name="gripper_link">
    <inertial>
      <mass value="0.087"/>
      <origin xyz="0.00021 0.00025 -0.02519"/>
      <inertia ixx="27.5e-6" iyy="43.4e-6" izz="34.5e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="-0.01775 -0.00025 -0.084"/><geometry><box size="0.0205 0.0185 0.041"/></geometry></collision>
    <collision><origin xyz="-0.02425 0 -0.051"/><geometry><box size="0.0235 0.032 0.027"/></geometry></collision>
    <collision><origin xyz="0.00625 -0.0265 -0.008"/><geometry><box size="0.0135 0.004 0.007"/></geometry></collision>
    <collision><origin xyz="-0.0025 -0.0005 -0.0205"/><geometry><box size="0.067 0.05 0.036"/></geometry></collision>
    <collision><origin xyz="-0.00275 -0.00475 -0.001"/><geometry><box size="0.0305 0.0345 0.005"/></geometry></collision>
  </link>

  <joint name="gripper" type="revolute">
    <parent link="gripper_link"/>
    <child link="moving_jaw_so101_v1_link"/>
    <origin xyz="0.0202 0.0188 -0.0234" rpy="1.570796 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-0.174533" upper="1.74533" effort="10" velocity="10"/>
  </joint>
  <link name="moving_jaw_so101_v1_link">
    <inertial>
      <mass value="0.012"/>
      <origin xyz="-0.00157 -0.03002 0.01928"/>
      <inertia ixx="6.61e-6" iyy="1.89e-6" izz="5.29e-6" ixy="0" ixz="0" iyz="0"/>
    </inertial>
    <collision><origin xyz="0 -0.01 0.002"/><geometry><box size="0.021 0.041 0.015"/></geometry></collision>
    <collision><origin xyz="-0.00225 -0.04375 0.0195"/><geometry><box size="0.0215 0.0585 0.022"/></geometry></collision>
    <collision><origin xyz="-0.0075 -0.07725 0.019"/><geometry><box size="0.011 0.01 0.012"/></geometry></collision>
    <collision><origin xyz="0 -0.00725 0.0365"/><geometry><box size="0.021 0.0355 0.014"/></geometry></collision>
  </link>

  <joint name="gripper_frame_joint" type="fixed">
    <parent link="gripper_link"/>
    <child link="gripper_frame_link"/>
    <origin xyz="-0.0079 -0.000218 -0.098127" rpy="0 3.141593 0"/>
  </joint>
  <link name="gripper_frame_link"/>
</robot>
