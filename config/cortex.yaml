# Every parameter at its default. Copy this file, take the # from what you change, and give it as params:= or --params.

/**:
  ros__parameters:
    ## The file of taught things. By default ~/.local/share/cortex_vision_ros/gallery.db.
    # gallery: ""
    ## Measure latency against /clock. Everything else follows the images' stamps.
    # use_sim_time: false

/**/retina:
  ros__parameters:
    ## The left image topic, raw or compressed, with camera_info beside it.
    # left: "/left/image_raw"
    ## The right image topic.
    # right: "/right/image_raw"
    ## The camera's own depth, aligned with `left`, in place of `right`. A point cloud is given as both.
    # depth: ""
    ## What 1 means in `depth`; 0 takes 16 bits as millimetres and floats as metres. (0 to 1 m)
    # depth_unit: 0.0
    ## `depth` covers `left` pixel for pixel, whatever its frame and camera_info say.
    # aligned: false
    ## Set by a preset: allows for the driver's habits, and for its other versions' topics. ('', gazebo, oak, realsense, realsense_infra, zed)
    # driver: ""
    ## `left` carries both eyes in one image.
    # side_by_side: false
    ## The images given as left are the right eye's. The calibration may have the eyes either way round.
    # swapped: false
    ## A calibration file, two joined by a comma, or their folder. It overrides camera_info.
    # calibration: ""
    ## The images are rectified already. A topic with `rect` in its name is taken to be.
    # rectified: false
    ## Replaces a missing or mis-scaled baseline; 0 takes the calibration's. (0 to 3 m)
    # baseline: 0.0
    ## How the images came to differ in size from their calibration. ('', scaled, cropped)
    # resized: ""
    ## The principal point is truly far from the centre, as in images cut to one side.
    # off_centre: false
    ## The bits that a 16-bit image uses; 0 works it out from the images. (0 to 16)
    # bit_depth: 0
    ## Shrinks the images after rectification. Half the size is about eight times as quick. (0.05 to 1)
    # scale: 1.0
    ## The most that the stamps of a stereo pair may differ. (0 to 1 s)
    # max_skew: 0.01
    ## The most frames a second in the live graph; 0 is no limit. (0 to 1000 Hz)
    # max_rate: 60.0
    ## Replaces the left images' frame, for drivers that give none.
    # frame_id: ""

/**/gist:
  ros__parameters:
    ## What finds shapes: contours, or the thesis's cells and rules. (fast, thesis)
    # shape_model: "fast"
    ## Let shapes, and the objects last named, choose between the taught scenes.
    # local_evidence: false
    ## The longest side at which shapes are sought. They must be 12 px wide there. (64 to 1280 px)
    # working_size: 320
    ## The most frames a second, unless the view changes; 0 is no limit. Between them, shapes move with the camera. (0 to 1000 Hz)
    # max_rate: 10.0

/**/disparity:
  ros__parameters:
    ## `fast` is semi-global matching, and `fine` adds a small network to it; the rest are the thesis's. (fast, fine, l, lcv, ledm, lcve, lcvb)
    # model: "fast"
    ## Search every frame down to this distance. 0 follows the workspace, searching as near as each frame needs. (0 to 100 m)
    # nearest: 0.0
    ## Undo up to two rows of misalignment in each pair.
    # align_rows: true
    ## The standard deviation at 1 m of a camera's own depth, at its best. It grows with the distance squared. (0.0001 to 0.1 m)
    # camera_noise: 0.002

/**/segregation:
  ros__parameters:
    ## Every object; or by the thesis's steps, the most salient one, or a queue of up to six. (all, salient, queue)
    # method: "all"
    ## The workspace's near limit. (0 to 100 m)
    # nearest: 0.15
    ## The workspace's far limit. (0.001 to 100 m)
    # farthest: 1.5
    ## Things whose longest side is less are noise. (0 to 10 m)
    # smallest: 0.025
    ## Things and planes whose longest side is more are the room. (0.05 to 100 m)
    # largest: 0.6
    ## Things this near each other are parts of one, as a vehicle's are. At 0 even those that touch are not. (0 to 10 m)
    # join_within: 0.0
    ## How long a hidden object keeps its id; ten times as long out of view. (0 to 600 s)
    # memory: 2.0
    ## How long an undisturbed object is moved with the camera, not sought afresh; 0 is never. (0 to 0.3 s)
    # carry_for: 0.2
    ## A TF frame with z up, such as odom. With none, the camera's motion comes from the images.
    # fixed_frame: ""
    ## Ranges of x, y and z in the fixed frame, outside which nothing is an object: '0.2..0.9, -0.4..0.4, 0..0.5'.
    # workspace: ""
    ## The robot's own parts, as balls and capsules on TF frames: 'gripper:0.1, elbow..wrist:0.06'.
    # exclude: ""
    ## An image topic that is non-zero on the robot, aligned with left/image_rect.
    # mask_topic: ""

/**/attention:
  ros__parameters:
    ## The weight of colour conspicuity. (-10 to 10)
    # colour: -0.96
    ## The weight of texture boundaries. (-10 to 10)
    # texture: -1.96
    ## The weight of the grouping cells for lines, bars, blobs and corners. (-10 to 10)
    # grouping: 0.19
    ## The weight of graph-based saliency. (-10 to 10)
    # graph: -1.09
    ## The weight of centre-surround colour contrast. (-10 to 10)
    # contrast: -0.04
    ## The weight of being surrounded. (-10 to 10)
    # surround: 1.79
    ## The weight of corners. (-10 to 10)
    # corners: 0.84
    ## The weight of being the odd one out in colour, size or orientation. (-10 to 10)
    # rarity: 1.55
    ## The weight of the finest detail, such as eyes and print. (-10 to 10)
    # detail: 1.88
    ## The weight of a colour far from the picture's others. (-10 to 10)
    # distinct: 1.06
    ## The weight of colour and texture boundaries all around. (-10 to 10)
    # busy: 2.72
    ## The weight of rival corners and figures all around. (-10 to 10)
    # crowding: -2.26
    ## The weight of a strong corner nearby. (-10 to 10)
    # beside: 1.04
    ## The weight of being the upper part of a figure. (-10 to 10)
    # top: 0.26
    ## The weight of skin colour. (-10 to 10)
    # skin: 0.43
    ## The weight of faces. (-10 to 10)
    # faces: 1.55
    ## The weight of the middle of the image, which the scan path ignores. (-10 to 10)
    # centre: 1.38
    ## The weight of the image's border, which the scan path ignores. (-10 to 10)
    # border: -1.87
    ## The weight of standing nearer than the surroundings. (-10 to 10)
    # nearness: 1.04
    ## The weight of motion that is not the camera's own. (-10 to 10)
    # motion: 4.0
    ## The weight of the geometric shapes of local gist. (-10 to 10)
    # shapes: 0.3
    ## A shape, a colour, a category or a request in words to search for; a match holds the focus.
    # look_for: ""
    ## How long the focus rests on one thing. (0 to 60 s)
    # dwell: 0.5
    ## The time over which inhibition of return fades. (0.01 to 600 s)
    # inhibition: 3.0
    ## How far along its ray the focus is put where there is no depth. (0.1 to 1000 m)
    # ray_distance: 2.0
    ## The most times a second that the image's channels are worked out; 0 is no limit. Between them, they move with the camera. (0 to 1000 Hz)
    # max_rate: 10.0
    ## Publish this one channel on `saliency` instead of their sum. ('', colour, texture, grouping, graph, contrast, surround, corners, rarity, detail, distinct, busy, crowding, beside, top, skin, faces, centre, border, nearness, motion, shapes)
    # show: ""
    ## The weighted channels, or the thesis's map, which takes no weight but `shapes`. (fitted, thesis)
    # saliency_model: "fitted"

/**/categorisation:
  ros__parameters:
    ## What recognises taught objects. `thesis` also takes faces by the thesis's rules. (deep, cortical, sfhlib, thesis)
    # recogniser: "deep"
    ## Also name objects that were not taught, and people.
    # vocabulary: true
    ## Your own categories, with commas between, in place of the built-in words. `person` and `hand` stay.
    # words: ""
    ## The probability below which an object is `unknown`, or no target. (0 to 1)
    # threshold: 0.5
    ## Objects looked at in each frame. New ones all get their turn within five. (0 to 100)
    # looks: 1
    ## What recognises enrolled faces. (tuned, lda, pca, network)
    # face_classifier: "tuned"

/**/world:
  ros__parameters:
    ## Keep the world up to date, whether or not anyone subscribes. Without it there is no `world` or `grasps`.
    # remember: true
    ## The top rate of updates to the world while nothing asks for it; 0 is every frame. (0 to 100 Hz)
    # idle_rate: 5.0
    ## A file in which the objects and supports outlast a restart. It needs a fixed frame.
    # world_file: ""
    ## How long space that is out of sight counts as empty, once it has been seen to be. (0 to 3600 s)
    # empty_for: 30.0
    ## How often `map/occupied` is published; 0 is with every frame. (0 to 100 Hz)
    # map_rate: 2.0
    ## The widest gap between the fingers. (0.01 to 0.3 m)
    # gripper_opening: 0.085
    ## Along the way that the fingers close. (0.001 to 0.1 m)
    # finger_thickness: 0.01
    ## Across that. (0.001 to 0.1 m)
    # finger_width: 0.02
    ## From the palm to the fingertips. (0.01 to 0.3 m)
    # finger_length: 0.06
    ## Along the way that the fingers close. (0.01 to 0.4 m)
    # palm_length: 0.11
    ## Across that. (0.01 to 0.4 m)
    # palm_width: 0.06
    ## Along the approach. (0.01 to 0.4 m)
    # palm_height: 0.04
    ## The hand comes in a straight line from this far back. (0 to 0.5 m)
    # approach: 0.15
    ## No grasp is offered on a thing that moves faster. (0 to 10 m/s)
    # fastest_grasped: 0.03
    ## The hand keeps this far from people and their hands. (0 to 2 m)
    # person_distance: 0.1
    ## The side of a cell of `free_space`. (0.002 to 0.2 m)
    # free_space_cell: 0.01
    ## The space above a free cell has been seen to be empty up to this height. (0.02 to 2 m)
    # free_space_height: 0.2

/**/viewer:
  ros__parameters:
    ## How many fixations the overlay shows. (0 to 100)
    # scan_path: 5
    ## Draw the geometric shapes.
    # shapes: true
