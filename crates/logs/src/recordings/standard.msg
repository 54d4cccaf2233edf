# The fields of the standard ROS 2 messages as of Humble, the last release whose bags hold no definitions.

MSG: builtin_interfaces/Time
int32 sec
uint32 nanosec

MSG: builtin_interfaces/Duration
int32 sec
uint32 nanosec

MSG: std_msgs/Header
builtin_interfaces/Time stamp
string frame_id

MSG: rosgraph_msgs/Clock
builtin_interfaces/Time clock

MSG: std_msgs/String
string data

MSG: std_msgs/Bool
bool data

MSG: std_msgs/Float32
float32 data

MSG: std_msgs/Float64
float64 data

MSG: std_msgs/Int8
int8 data

MSG: std_msgs/Int16
int16 data

MSG: std_msgs/Int32
int32 data

MSG: std_msgs/Int64
int64 data

MSG: std_msgs/UInt8
uint8 data

MSG: std_msgs/UInt16
uint16 data

MSG: std_msgs/UInt32
uint32 data

MSG: std_msgs/UInt64
uint64 data

MSG: geometry_msgs/Vector3
float64 x
float64 y
float64 z

MSG: geometry_msgs/Point
float64 x
float64 y
float64 z

MSG: geometry_msgs/Quaternion
float64 x
float64 y
float64 z
float64 w

MSG: geometry_msgs/Pose
Point position
Quaternion orientation

MSG: geometry_msgs/Pose2D
float64 x
float64 y
float64 theta

MSG: geometry_msgs/Twist
Vector3 linear
Vector3 angular

MSG: geometry_msgs/Accel
Vector3 linear
Vector3 angular

MSG: geometry_msgs/Transform
Vector3 translation
Quaternion rotation

MSG: geometry_msgs/PoseWithCovariance
Pose pose
float64[36] covariance

MSG: geometry_msgs/TwistWithCovariance
Twist twist
float64[36] covariance

MSG: geometry_msgs/PoseArray
Header header
Pose[] poses

MSG: geometry_msgs/TransformStamped
Header header
string child_frame_id
Transform transform

MSG: geometry_msgs/Vector3Stamped
Header header
Vector3 vector

MSG: geometry_msgs/PointStamped
Header header
Point point

MSG: geometry_msgs/QuaternionStamped
Header header
Quaternion quaternion

MSG: geometry_msgs/PoseStamped
Header header
Pose pose

MSG: geometry_msgs/TwistStamped
Header header
Twist twist

MSG: geometry_msgs/AccelStamped
Header header
Accel accel

MSG: geometry_msgs/PoseWithCovarianceStamped
Header header
PoseWithCovariance pose

MSG: geometry_msgs/TwistWithCovarianceStamped
Header header
TwistWithCovariance twist

MSG: tf2_msgs/TFMessage
geometry_msgs/TransformStamped[] transforms

MSG: nav_msgs/Odometry
Header header
string child_frame_id
geometry_msgs/PoseWithCovariance pose
geometry_msgs/TwistWithCovariance twist

MSG: nav_msgs/Path
Header header
geometry_msgs/PoseStamped[] poses

MSG: nav_msgs/MapMetaData
builtin_interfaces/Time map_load_time
float32 resolution
uint32 width
uint32 height
geometry_msgs/Pose origin

MSG: nav_msgs/OccupancyGrid
Header header
MapMetaData info
int8[] data

MSG: sensor_msgs/Imu
Header header
geometry_msgs/Quaternion orientation
float64[9] orientation_covariance
geometry_msgs/Vector3 angular_velocity
float64[9] angular_velocity_covariance
geometry_msgs/Vector3 linear_acceleration
float64[9] linear_acceleration_covariance

MSG: sensor_msgs/MagneticField
Header header
geometry_msgs/Vector3 magnetic_field
float64[9] magnetic_field_covariance

MSG: sensor_msgs/NavSatStatus
int8 status
uint16 service

MSG: sensor_msgs/NavSatFix
Header header
NavSatStatus status
float64 latitude
float64 longitude
float64 altitude
float64[9] position_covariance
uint8 position_covariance_type

MSG: sensor_msgs/LaserScan
Header header
float32 angle_min
float32 angle_max
float32 angle_increment
float32 time_increment
float32 scan_time
float32 range_min
float32 range_max
float32[] ranges
float32[] intensities

MSG: sensor_msgs/Range
Header header
uint8 radiation_type
float32 field_of_view
float32 min_range
float32 max_range
float32 range

MSG: sensor_msgs/JointState
Header header
string[] name
float64[] position
float64[] velocity
float64[] effort

MSG: sensor_msgs/FluidPressure
Header header
float64 fluid_pressure
float64 variance

MSG: sensor_msgs/Temperature
Header header
float64 temperature
float64 variance

MSG: ackermann_msgs/AckermannDrive
float32 steering_angle
float32 steering_angle_velocity
float32 speed
float32 acceleration
float32 jerk

MSG: ackermann_msgs/AckermannDriveStamped
Header header
AckermannDrive drive
