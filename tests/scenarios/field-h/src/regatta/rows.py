def row(boat, points):
    return {"boat": boat, "points": int(points)}
