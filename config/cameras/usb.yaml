# A USB stereo camera that sends both eyes in one image, with usb_cam. Give its files as calibration:=FOLDER.
# Set usb_cam's image_width to the width of both eyes, and frame_id to the left optical frame.
/**/retina:
  ros__parameters:
    left: /image_raw
    side_by_side: true
