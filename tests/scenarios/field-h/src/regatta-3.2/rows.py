def row(boat, points):
    name, sail = boat.split("#")
    return {"boat": name, "sail": sail, "points": int(points)}
