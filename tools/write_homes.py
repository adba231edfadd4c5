"""Write homes.xlsx and new_homes.csv, the tables that the README's commands name."""

import csv
import random

import openpyxl

rng = random.Random(0)
homes = [["area", "rooms", "district", "price"]]
for _ in range(300):
    area, rooms, district = rng.randint(30, 250), rng.randint(1, 7), rng.choice(["north", "south"])
    price = 2000 * area + 9000 * rooms + 30000 * (district == "north") + rng.gauss(0, 15000)
    homes.append([area, rooms, district, round(price)])

workbook = openpyxl.Workbook()
for home in homes:
    workbook.active.append(home)
workbook.save("homes.xlsx")
with open("new_homes.csv", "w", newline="") as file:
    csv.writer(file).writerows(home[:-1] for home in homes[:6])
